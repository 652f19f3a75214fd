"use strict";

/**
 * Makes an element. Strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {ParentNode} parent @param {string} selector */
function all(parent, selector) {
  return /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
}

/**
 * Takes the data that the page holds for a picture, so that it is drawn once.
 * @param {HTMLElement} picture
 */
function takeData(picture) {
  const data = picture.querySelector("script");
  data?.remove();
  return data && JSON.parse(data.text);
}

/** @param {number} value @param {number} decimals */
function fixed(value, decimals) {
  return value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** The line that says what the pointer or the cursor is on. @param {string} hint */
function makeReadout(hint) {
  const readout = make("p", "readout", make("small", "", hint));
  readout.ariaLive = "polite";
  return readout;
}
