package format

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// guard is put before text that a spreadsheet would not take as text. Reading takes it off again.
const guard = '\''

// needsGuard reports whether a spreadsheet would run text as a formula, or change it into a number, date or
// truth value. It holds for such text behind any number of guards too, which is why guarding can be undone.
func needsGuard(text string) bool {
	for text != "" && text[0] == guard {
		text = text[1:]
	}
	if text == "" {
		return false
	}
	if text[0] == '\t' || text[0] == '\r' {
		return true
	}
	text = trimSpace(text)
	switch first, _ := utf8.DecodeRuneInString(text); first {
	case '=', '+', '-', '@', '＝', '＋', '－', '＠':
		return true
	case '#':
		return strings.HasSuffix(text, "!") || text == "#N/A" || text == "#NAME?"
	case 't', 'T', 'f', 'F':
		return strings.EqualFold(text, "true") || strings.EqualFold(text, "false") || looksLikeValue(text)
	}
	const mostDigitsShown = 11
	if isDigits(text) { // as a number it would look and be saved the same
		return len(text) > mostDigitsShown || text[0] == '0' && text != "0"
	}
	return looksLikeValue(text)
}

// looksLikeValue reports whether text has a digit, and no word or mark that is not found in numbers and dates.
func looksLikeValue(text string) bool {
	hasDigit := false
	for i := 0; i < len(text); {
		word := i
		for i < len(text) && 'a' <= text[i]|0x20 && text[i]|0x20 <= 'z' {
			i++
		}
		if w := text[word:i]; w != "" {
			isSuffix := hasDigit && (strings.EqualFold(w, "e") || strings.EqualFold(w, "am") || strings.EqualFold(w, "pm"))
			if !isSuffix && !isMonth(w) {
				return false
			}
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case isDigit(text[i]):
			hasDigit = true
		case r == '/' && i == 0, !strings.ContainsRune(" .,:/+-%()", r) && !unicode.Is(unicode.Sc, r):
			return false
		}
		i += size
	}
	return hasDigit
}

func unguard(cell string) string {
	if cell != "" && cell[0] == guard && needsGuard(cell) {
		return cell[1:]
	}
	return cell
}

// isTotal reports whether a row's first cell is what people write before sums.
func isTotal(cell string) bool {
	if len(cell) < len("total") || len(cell) > len("grand totals:") || cell[0]|0x20 != 't' && cell[0]|0x20 != 's' && cell[0]|0x20 != 'g' {
		return false
	}
	for _, word := range [...]string{"total", "subtotal", "grand total"} {
		if len(cell) >= len(word) && strings.EqualFold(cell[:len(word)], word) && strings.Trim(cell[len(word):], "sS:") == "" {
			return true
		}
	}
	return false
}
