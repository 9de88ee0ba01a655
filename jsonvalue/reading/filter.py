"""The filter that stands before ijson.

It cuts the buffer into pieces that ijson can be trusted with, passes over comments, holds back an
unfinished token, and stands in for the rare tokens that ijson would get wrong. It has no grammar.
"""

from __future__ import annotations

import codecs
import re
from json.decoder import scanstring  # type: ignore[attr-defined]

from jsonvalue.advice import Advice, Option
from jsonvalue.errors import LimitError
from jsonvalue.io.encoding import BYTE_ORDER_MARK
from jsonvalue.io.raw_errors import RawError
from jsonvalue.options import MAX_DIGITS
from jsonvalue.reading import dialect
from jsonvalue.reading.buffer import InputBuffer
from jsonvalue.reading.diagnosis import not_utf8
from jsonvalue.reading.events import SAFE_TOKEN, SAFE_WORD
from jsonvalue.reading.plan import ReadPlan
from jsonvalue.value.tree import Tree

_LONGEST_WORD = MAX_DIGITS + 20
_space = re.compile(rb"[ \t\r\n]*+").match
_safe_text = re.compile(rb"(?:[ \t\r\n:]++|%s)*+[\[\]{}]?" % SAFE_TOKEN.encode()).match
_is_safe_word = re.compile(SAFE_WORD.encode()).fullmatch
_word = re.compile(rb"[-+.\w]{1,%d}" % _LONGEST_WORD).match
# The bound on escapes keeps the matcher's own stack small.
_string_part = re.compile(
    rb'[^"\\\x00-\x1f]*+(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})[^"\\\x00-\x1f]*+){0,4096}'
).match
_UNFINISHED_ESCAPE = rb"(?:\\(?:u[0-9a-fA-F]{0,3})?)?\Z"
_NUMBER = rb"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_QUOTE, _SLASH = b'"/'


class TokenFilter:
    def __init__(self, buffer: InputBuffer, plan: ReadPlan, subject: str) -> None:
        """`subject` is what errors call the text, such as "the line"."""
        self._subject = subject
        self._buffer = buffer
        self._plan = plan
        # The index of the last piece, or of the token that is unfinished.
        self.start = 0
        # How much of an unfinished string or comment is already scanned.
        self.scanned = 0
        self.in_string = False
        self._is_dropped = False

    def next_safe_text(self) -> bytes:
        """Consume the safe text up to the next comma, or through the next bracket, if any."""
        buffer = self._buffer
        if self.scanned:
            return b""
        start = self.start = _space(buffer.data, buffer.pos).end()  # type: ignore[union-attr]
        buffer.pos = _safe_text(buffer.data, start).end()  # type: ignore[union-attr]
        return buffer.text(start, buffer.pos)

    def next_token(self, final: bool) -> bytes | None:
        """Consume one string, word or other character. A comment gives b"".

        Return None if the token has not all arrived.
        """
        buffer, data = self._buffer, self._buffer.data
        if self.in_string:
            self.start = buffer.pos
            return self._string(final)
        start = self.start = buffer.pos = _space(data, buffer.pos).end()  # type: ignore[union-attr]
        left = len(data) - start
        if not left:
            return None
        size = 1
        if data[start] == _QUOTE:
            self.in_string, self.scanned = True, 1
            return self._string(final)
        if word := _word(data, start):
            size = word.end() - start
            if size == left and size < _LONGEST_WORD and not final:
                return None
        elif data[start] == _SLASH:
            if left < 2 and not final:
                return None
            if left < 2 and self._plan.options.allow_comments:
                raise RawError(f"{self._subject} ends inside a comment", len(data), truncated=True)
            if data.startswith((b"//", b"/*"), start):
                return b"" if self._pass_comment(final) else None
        elif data[start] >= 0x80:
            # A stray character is described, and a byte order mark told, by its next bytes.
            if left < 4 and not final:
                return None
            if data.startswith(BYTE_ORDER_MARK, start):
                size = len(BYTE_ORDER_MARK)
        buffer.pos = start + size
        return buffer.text(start, buffer.pos)

    def _string(self, final: bool) -> bytes | None:
        data, start = self._buffer.data, self.start
        end = start + self.scanned
        while (further := _string_part(data, end).end()) > end:  # type: ignore[union-attr]
            end = further
        self.scanned = end - start
        if data.startswith(b'"', end):
            self._buffer.pos = end + 1
            if self._is_dropped:
                self._check_text(end)
            token = b'""' if self._is_dropped else self._buffer.text(start, end + 1)
            self.in_string, self._is_dropped, self.scanned = False, False, 0
            return token
        unfinished = re.compile(_UNFINISHED_ESCAPE).match(data, end)
        if unfinished and not final:
            return None
        self._check_text(end, whole=not unfinished)
        if unfinished:
            raise RawError(f"{self._subject} ends inside a string", len(data), truncated=True)
        if data[end] in b"\r\n":
            raise RawError(
                "a string is not closed on its line", end, hint="a line break is written \\n"
            )
        if data[end] < 0x20:
            raise RawError(f"a string holds the control character U+{data[end]:04X} unescaped", end)
        raise RawError("a string holds an invalid escape", end, hint="a backslash is written \\\\")

    def drop_string(self) -> None:
        """Check and drop the scanned part of a string that nobody wants. It will read as empty."""
        size = self._check_text(self.start + self.scanned, whole=False)
        self.start = self._buffer.pos = self.start + size
        self.scanned -= size
        self._is_dropped = True

    def _check_text(self, end: int, whole: bool = True) -> int:
        try:
            return codecs.utf_8_decode(self._buffer.data[self.start : end], "strict", whole)[1]
        except UnicodeDecodeError as error:
            raise not_utf8(error.object[error.start], self.start + error.start) from None

    def _pass_comment(self, final: bool) -> bool:
        if not self._plan.options.allow_comments:
            raise RawError(
                "a comment is not JSON", hint=Advice(Option("allow_comments", True), " reads it")
            )
        data, start = self._buffer.data, self.start
        resume = start + max(self.scanned - 1, 2)
        if data[start + 1] == _SLASH:
            match = re.compile(rb"[\r\n]").search(data, resume)
            end = match.start() if match else len(data) if final else -1
        else:
            end = data.find(b"*/", resume)
            end = end + 2 if end >= 0 else -1
        if end >= 0:
            self._buffer.pos, self.scanned = end, 0
        elif final:
            raise RawError(f"{self._subject} ends inside a comment", len(data), truncated=True)
        else:
            self.scanned = len(data) - start
        return end >= 0

    def rare_value(self, token: bytes, build_numbers: bool) -> Tree:
        """Return the value of the last token, for which ijson was given a stand-in."""
        if token.startswith(b'"'):
            try:
                return scanstring(token.decode(), 1)[0]
            except UnicodeDecodeError as error:
                raise not_utf8(token[error.start], self.start + error.start) from None
        text = token.decode()
        if token in dialect.NON_FINITE:
            if not self._plan.options.allow_nan:
                raise RawError(
                    f"{text} is not JSON", hint=Advice(Option("allow_nan", True), " reads it")
                )
            return self._plan.non_finite[text]
        if dialect.has_too_many_digits(text):
            raise RawError(f"a number has more than {MAX_DIGITS:,} digits", kind=LimitError)
        try:
            return self._plan.read_number(text) if build_numbers else 0
        except ArithmeticError:
            raise RawError("a number's exponent is too large to hold", kind=LimitError) from None


def stand_in_for(token: bytes) -> bytes | None:
    """Return what ijson may be given for a token: itself, a stand-in, or None if it is no JSON."""
    if token.startswith(b'"'):
        return b'""' if b"\\ud" in token or b"\\uD" in token or not _is_utf8(token) else token
    if token in b"[]{}:," or _is_safe_word(token):
        return token
    is_overlong = len(token) == _LONGEST_WORD and dialect.has_too_many_digits(token.decode())
    is_number = is_overlong or re.fullmatch(_NUMBER, token)
    return b"null" if is_number or token in dialect.NON_FINITE else None


def _is_utf8(text: bytes) -> bool:
    try:
        return text.isascii() or bool(text.decode())
    except UnicodeDecodeError:
        return False


def could_go_on(token: bytes) -> bool:
    """Say whether more bytes could make this a longer number or literal."""
    words = (b"true", b"false", b"null", *dialect.NON_FINITE)
    unfinished = any(word != token and word.startswith(token) for word in words)
    return unfinished or any(re.fullmatch(_NUMBER, text) for text in (token, token + b"0"))
