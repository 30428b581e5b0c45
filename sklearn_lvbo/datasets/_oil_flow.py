"""Three-phase oil flow (Bishop and James 1993)."""

import io
import os

import numpy as np
from sklearn.utils import Bunch

from ._download import data_folder, fetch_file

_URL = (
    "https://raw.githubusercontent.com/lawrennd/datasets_mirror/"
    "2eb6dce7501464457465facc7ef9334250efe4b4/three_phase_oil_flow"
)
_FILES = {
    "DataTrn.txt": "ff1aeeceb204de936990bc22cc9d0e4ca7094e993a6d723509c60be0b0f2a136",
    "DataTrnLbls.txt": "15e5ce14ca8054ca34b984b8da7d8ffeff682f86af2772911e9deccdd4d438c0",
    "DataTst.txt": "f287fda27a2b6b9e93de22ebed7229d1c57bd7e3154d6291b66f99521816e466",
    "DataTstLbls.txt": "411dcc8d566cf1f9a40bdb16d9d0e2ddf934b534a840e508efd4be4ce5827d2f",
}


def fetch_oil_flow(
    *, data_home: str | os.PathLike[str] | None = None, download_if_missing: bool = True
) -> Bunch:
    """Load the three-phase oil flow data of Bishop and James (1993).

    Parameters
    ----------
    data_home : path, optional
        Files go in its folder ``oil_flow``. The default is the environment variable
        ``SKLEARN_LVBO_DATA``, or else ``~/sklearn_lvbo_data``.
    download_if_missing : bool, default=True
        If False, a missing file raises ``OSError``.

    Returns
    -------
    Bunch
        ``data`` and ``test_data`` hold 1,000 rows of 12 readings each. ``target`` and
        ``test_target`` index the flow regimes in ``target_names``.
    """
    folders = [data_folder(data_home, "oil_flow")]
    data, labels, test_data, test_labels = (
        np.loadtxt(io.BytesIO(fetch_file(name, sha256, folders, _URL, download_if_missing)))
        for name, sha256 in _FILES.items()
    )
    return Bunch(
        data=data,
        target=labels.argmax(axis=1),
        test_data=test_data,
        test_target=test_labels.argmax(axis=1),
        target_names=np.array(["homogeneous", "annular", "stratified"]),
    )
