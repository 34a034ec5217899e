// Filters the report's bags, and enlarges one in a dialog. It only copies what the page holds.
const byId = (id) => document.getElementById(id);
const cards = [...document.querySelectorAll("#bags .card")];
const dialog = byId("enlarged");
const visible = () => cards.filter((card) => !card.hidden);
let current = null;

function filter() {
  const wanted = byId("class").value;
  for (const card of cards) {
    const otherClass = wanted && !card.dataset.classes.split(" ").includes(wanted);
    card.hidden = Boolean(otherClass) || (byId("mistakes").checked && !("wrong" in card.dataset));
  }
  byId("bags").classList.toggle("originals", byId("originals").checked);
  byId("count").textContent = `Showing ${visible().length} of ${cards.length}`;
}

function enlarge(card) {
  current = card;
  const details = card.querySelector("template").content.cloneNode(true);
  const views = [...details.querySelectorAll("[data-view]")];
  // The template leaves out the drawings that the card holds, in the same order.
  const held = [...card.querySelectorAll(".face > *")];
  for (const face of details.querySelectorAll(".face:empty")) face.append(held.shift().cloneNode(true));
  const buttons = views.map((view) => {
    const button = document.createElement("button");
    button.textContent = view.dataset.view;
    button.onclick = () => choose(view);
    return button;
  });
  function choose(chosen) {
    views.forEach((view, place) => {
      view.hidden = view !== chosen;
      buttons[place].ariaPressed = view === chosen;
    });
  }
  choose(views[0]);
  byId("heading").replaceChildren(details.querySelector(".heading"));
  byId("choices").replaceChildren(...buttons);
  byId("choices").hidden = buttons.length < 2;
  byId("views").replaceChildren(details);
  byId("previous").disabled = card === visible()[0];
  byId("next").disabled = card === visible().at(-1);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function step(by) {
  const next = visible()[visible().indexOf(current) + by];
  if (next) enlarge(next);
}

for (const card of cards) {
  card.onclick = () => enlarge(card);
  card.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    enlarge(card);
  };
}
byId("filters").onchange = filter;
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("close").onclick = () => dialog.close();
dialog.onclick = (event) => {
  const box = dialog.getBoundingClientRect();
  const { clientX: x, clientY: y } = event;
  const outside = x < box.left || x > box.right || y < box.top || y > box.bottom;
  if (event.target === dialog && outside) dialog.close();
};
document.addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (dialog.open && by) step(by);
});
filter();
