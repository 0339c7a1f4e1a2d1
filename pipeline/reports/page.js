function light(word) {
  const pair = word.closest(".pair");
  for (const lit of pair.querySelectorAll(".lit")) lit.classList.remove("lit");
  pair.querySelector("output").textContent = `· ${word.textContent}: ${word.title}`;
  word.classList.add("lit");
  const origin = pair.querySelector(`[data-begin="${word.dataset.from}"]`);
  if (!origin) return;
  origin.classList.add("lit");
  // Only the source's own box scrolls, so that the word stays under the pointer.
  const box = origin.parentElement, top = origin.offsetTop - box.scrollTop;
  if (top < 0 || top + origin.offsetHeight > box.clientHeight) {
    box.scrollTop = origin.offsetTop - box.clientHeight / 2;
  }
}

for (const type of ["mouseover", "focusin"]) {
  document.addEventListener(type, ({ target }) => {
    if (target.matches(".output > span")) light(target);
  });
}
