"use strict";

const pageSize = 12;

// normalizeText removes case and accents, and unifies the Arabic and Persian yeh and kaf.
function normalizeText(text) {
  return text.toLowerCase().normalize("NFKD").replace(/[\p{Mn}\p{Cf}]/gu, "").replaceAll("ي", "ی").replaceAll("ك", "ک");
}

function enableSearch(gallery) {
  const [verb, mistakes, pair, found, more] = ["verb", "mistakes", "pair", "found", "more"].map((id) => document.getElementById(id));
  const frames = [...gallery.children].map((element) => ({
    element,
    keys: ` ${normalizeText(element.dataset.keys)} `,
    pairs: element.dataset.pairs.split(" "),
    differs: "differs" in element.dataset,
  }));
  let shownCount;

  // findMatches prefers whole-word matches, then prefixes, then substrings.
  function findMatches() {
    const query = normalizeText(verb.value).trim();
    const allowed = frames.filter((d) => (d.differs || !mistakes?.checked) && (!pair.value || d.pairs.includes(pair.value)));
    const needle = [` ${query} `, ` ${query}`].find((part) => query && frames.some((d) => d.keys.includes(part))) ?? query;
    return allowed.filter((d) => d.keys.includes(needle));
  }

  function renderMatches(limit = pageSize) {
    const all = findMatches();
    shownCount = Math.min(limit, all.length);
    gallery.replaceChildren(...all.slice(0, shownCount).map((d) => d.element));
    found.textContent = all.length ? `${shownCount} of ${all.length.toLocaleString("en")} shown` : "No predicate matches.";
    more.hidden = shownCount === all.length;
  }

  function selectRolePair(value) {
    const [gold, model] = value.split(">").map((role) => (role === "_" ? "none" : role));
    pair.value = value;
    pair.textContent = `gold ${gold}, model ${model} ×`;
    pair.hidden = !value;
    renderMatches();
  }

  verb.addEventListener("input", () => renderMatches());
  mistakes?.addEventListener("change", () => renderMatches());
  more.addEventListener("click", () => renderMatches(shownCount + 4 * pageSize));
  pair.addEventListener("click", () => selectRolePair(""));
  for (const cell of document.querySelectorAll("[data-pair]")) {
    cell.addEventListener("click", () => {
      verb.value = "";
      mistakes.checked = false;
      selectRolePair(cell.dataset.pair);
    });
  }
  for (const button of document.querySelectorAll(".verbs button")) {
    button.addEventListener("click", () => {
      verb.value = button.value;
      renderMatches();
    });
  }
  renderMatches();
}

const gallery = document.getElementById("gallery");
if (gallery) enableSearch(gallery);
