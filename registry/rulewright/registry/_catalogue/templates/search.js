// A file server cannot search, so the page filters its own list.
const box = document.querySelector("input[name=q]");
const cards = [...document.querySelectorAll(".cards li")];

function filter() {
  const words = box.value.toLowerCase().split(/\s+/);
  for (const card of cards) {
    const text = card.dataset.words.toLowerCase();
    card.hidden = !words.every((word) => text.includes(word));
  }
  for (const group of document.querySelectorAll(".group")) {
    group.hidden = !group.querySelector("li:not([hidden])");
  }
  document.querySelector("#none").hidden = cards.some((card) => !card.hidden);
}

box.value = new URLSearchParams(location.search).get("q") ?? "";
box.addEventListener("input", filter);
filter();
