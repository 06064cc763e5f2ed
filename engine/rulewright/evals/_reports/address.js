// All that the reader has chosen is in the address, so that a view can be reloaded and shared.
const FILTERS = ["status", "rule", "calls", "q"];
const VIEW_KEYS = [...FILTERS, "case", "run", "step"];

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(VIEW_KEYS.map((key) => [key, given.get(key) ?? ""]));
}

function addressOf(view) {
  const set = VIEW_KEYS.filter((key) => view[key] !== "").map((key) => [key, view[key]]);
  return `#${new URLSearchParams(set)}`;
}

function writeAddress(view, replace) {
  const address = addressOf(view);
  if (address === (location.hash || "#")) return;
  try {
    history[replace ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // A sandboxed frame may not change its address, and browsers limit how often any page does. The view still works.
  }
}
