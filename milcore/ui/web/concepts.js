// A contact sheet of concepts, each a button. Members are HTML from viz/faces, which escapes users'
// text. All other text is only ever set as text.
function html(parent, tag, className = "", textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

export default function ({ data, parentElement, setTriggerValue }) {
  const sheet = parentElement.querySelector(".sheet") ?? html(parentElement, "div", "sheet");
  const scrolled = sheet.scrollTop;
  sheet.replaceChildren();
  sheet.style.maxHeight = `${data.height}px`;
  sheet.style.setProperty("--width", `${Math.max(150, data.width)}px`);
  for (const concept of data.concepts) {
    const card = html(sheet, "button", "concept");
    Object.assign(card, { title: concept.sentence, disabled: data.chosen === null });
    card.setAttribute("aria-pressed", concept.number === data.chosen);
    card.onclick = () => setTriggerValue("clicked", concept.number);
    const head = html(card, "span", "head");
    html(head, "b", "", `Concept ${concept.number}`);
    if (concept.badge) html(head, "span", "badge", concept.badge);
    html(head, "span", "", concept.use);
    html(card, "span", "members").innerHTML = concept.members.join("");
    for (const trait of concept.traits) html(card, "span", "trait", trait);
    if (concept.role) html(card, "span", "role", concept.role);
    Object.assign(html(card, "span", "bar").style, { width: `${Math.max(1, 100 * concept.bar)}%`, background: concept.colour });
  }
  sheet.scrollTop = scrolled;
  parentElement.querySelector(".credits")?.remove();
  if (data.credits.length) {
    const details = html(parentElement, "details", "credits");
    html(details, "summary", "", "Credits for the pictures");
    for (const credit of data.credits) html(details, "div", "", credit);
  }
}
