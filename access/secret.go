package access

import (
	"errors"
	"fmt"
	"log/slog"
)

// A Secret is a token or a password. Unless it is empty, it is printed, logged and marshaled as "[redacted]".
// Convert it to a string to use it. Package fmt cannot call the methods of an unexported field, and prints that in full.
type Secret string

const redacted = "[redacted]"

// String implements [fmt.Stringer].
func (s Secret) String() string {
	if s == "" {
		return ""
	}
	return redacted
}

// Format implements [fmt.Formatter], so that no verb bypasses String.
func (s Secret) Format(f fmt.State, verb rune) {
	_, _ = fmt.Fprintf(f, fmt.FormatString(f, verb), s.String())
}

// LogValue implements [slog.LogValuer].
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// MarshalText implements [encoding.TextMarshaler].
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText takes the text as it is. It refuses what MarshalText writes, which would be a secret that everyone knows.
func (s *Secret) UnmarshalText(text []byte) error {
	if string(text) == redacted {
		return errors.New("the secret was redacted when it was written; give the secret itself")
	}
	*s = Secret(text)
	return nil
}
