// A contact sheet of concepts, each a button. Text is only ever set as text.
function html(parent, tag, className = "", textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

export default function ({ data, parentElement, setTriggerValue }) {
  const sheet = parentElement.querySelector(".sheet") ?? html(parentElement, "div", "sheet");
  const scrolled = sheet.scrollTop;
  sheet.replaceChildren();
  for (const concept of data.concepts) {
    const card = html(sheet, "button", "concept");
    Object.assign(card, { title: concept.sentence, disabled: data.chosen === null });
    card.setAttribute("aria-pressed", concept.number === data.chosen);
    card.onclick = () => setTriggerValue("clicked", concept.number);
    const head = html(card, "span", "head");
    html(head, "b", "", `Concept ${concept.number}`);
    if (concept.badge) html(head, "span", "badge", concept.badge);
    html(head, "span", "", concept.use);
    if (data.thumbnails) {
      const strip = html(card, "span", "pictures");
      for (const id of concept.members) {
        Object.assign(html(strip, "img"), { loading: "lazy", alt: "", src: `${data.thumbnails}/${id.join("/")}` });
      }
    }
    for (const trait of concept.traits) html(card, "span", "trait", trait);
    if (concept.quote) html(card, "span", "quote", concept.quote);
    if (concept.role) html(card, "span", "role", concept.role);
    Object.assign(html(card, "span", "bar").style, { width: `${Math.max(1, 100 * concept.bar)}%`, background: concept.colour });
  }
  sheet.scrollTop = scrolled;
  parentElement.querySelector(".credits")?.remove();
  if (data.credits.length) {
    const details = html(parentElement, "details", "credits");
    html(details, "summary", "", "Credits for the photographs");
    for (const credit of data.credits) html(details, "div", "", credit);
  }
}
