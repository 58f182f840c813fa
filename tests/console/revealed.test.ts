import { expect, test } from 'vitest';
import { revealed, revealedJson } from '../../services/console/approvals/revealed.js';
import { shownClientName } from '../../shared/oauth/client-name.js';

test.each([
  ['ad\u200dmin', 'ad⟨U+200D⟩min'],
  ['1\u200c0\ufe0f', '1⟨U+200C⟩0⟨U+FE0F⟩'],
  ['a\rb\u2028c\u2800d\u200ae\u3164', 'a⟨U+000D⟩b⟨U+2028⟩c⟨U+2800⟩d⟨U+200A⟩e⟨U+3164⟩'],
  [' admin ', '⟨U+0020⟩admin⟨U+0020⟩'],
  ['می\u200c\u200cروم', 'می\u200c⟨U+200C⟩روم'],
  ['❤\ufe0f\ufe0f\u{e0041}', '❤\ufe0f⟨U+FE0F⟩⟨U+E0041⟩'],
])('the unseen characters of %j are spelt out', (text, shown) => {
  expect(revealed(text)).toBe(shown);
  expect(JSON.parse(revealedJson([text]))).toEqual([shown]);
});

test.each(['Two\r\nlines\n\tand a tab', '👩🏽\u200d💻 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3', 'می\u200cروم', 'क्\u200dष'])(
  'ordinary writing such as %j is left alone',
  (text) => expect(revealed(text)).toBe(text),
);

test("a client's name is one line, with nothing unseen in it", () => {
  expect(shownClientName('Desk\u2028\u2003\u2800 \u202eassistant\u3164')).toBe('Desk assistant');
  expect(shownClientName('\u3164\u2800')).toBe('An unnamed client');
});
