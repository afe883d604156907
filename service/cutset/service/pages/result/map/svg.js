// Building SVG elements, and the arithmetic that the map's parts share.

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const clamp = (value, least, most) => Math.max(Math.min(value, most), least);
