// A page on file:// cannot fetch, so it reloads, and keeps open what the reader had opened.
for (const id of JSON.parse(sessionStorage.getItem("open") ?? "[]")) {
  document.getElementById(id)?.setAttribute("open", "");
}
setInterval(() => {
  if (!getSelection().isCollapsed) return;
  const open = [...document.querySelectorAll("details[open]")].map((details) => details.id);
  sessionStorage.setItem("open", JSON.stringify(open));
  location.reload();
}, 3000);
