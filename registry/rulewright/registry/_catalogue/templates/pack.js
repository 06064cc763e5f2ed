const command = document.querySelector(".command");
const button = document.querySelector(".copyable button");
const registry = document.querySelector("[data-root]");

function quoted(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

// Behind a proxy, only the browser knows the registry's address.
if (registry && location.protocol !== "file:") {
  const root = new URL(registry.dataset.root, location.href);
  registry.textContent = quoted(root.origin + root.pathname.replace(/\/$/, ""));
}

function select() {
  getSelection().selectAllChildren(command);
}

async function copy() {
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    // A page that came over plain HTTP has no clipboard object.
    select();
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
}

if (command) {
  command.addEventListener("focus", select);
  button.addEventListener("click", copy);
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  button.hidden = false;
}
