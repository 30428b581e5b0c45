// A double click's second half may land on the next round's page, where it would count again.
addEventListener("click", (event) => {
  if (event.detail > 1) event.preventDefault();
});

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = CSS.escape(event.key.toLowerCase());
  document.querySelector(`button[aria-keyshortcuts="${key}"]`)?.click();
});
