package plan

import (
	"fmt"

	"plan/internal/value"
)

// A Secret is a reference to a secret, or text that holds some. A deploy says where a value goes,
// and never sees it. host.Secret and [Compose] make one.
//
// It can be a template's variable, or go to a method such as ContentSecret or EnvSecret.
type Secret struct{ tagged Tagged }

// An Encoding is how to write a value once it is known.
type Encoding string

const (
	// Shell makes one word for a POSIX shell.
	Shell Encoding = "shell"
	// JSON makes a JSON string, with its quotes. YAML reads that too.
	JSON Encoding = "json"
	// URL uses % escapes, for any part of a URL.
	URL Encoding = "url"
	// Base64 uses the standard alphabet, with padding.
	Base64 Encoding = "base64"
)

// Compose joins strings, bytes and secrets.
//
//	plan.Compose("password=", host.Secret("db"), "\n")
func Compose(parts ...any) Secret {
	plain := []any{}
	for _, part := range parts {
		encoded, err := value.Encode(part)
		if err != nil {
			Failf("a part of Compose %v", err)
		}
		// Adding line after line must not nest deeper each time.
		tagged, _ := encoded.(Tagged)
		if inner, isList := tagged.Value.([]any); isList && tagged.Tag == "concat" {
			plain = append(plain, inner...)
		} else {
			plain = append(plain, encoded)
		}
	}
	return Secret{Tagged{Tag: "concat", Value: plain}}
}

// Encoded is the same text, quoted or encoded.
func (s Secret) Encoded(encoding Encoding) Secret {
	return Secret{Tagged{Tag: "encoded", Value: []any{string(encoding), s.PlanValue()}}}
}

// PlanValue is the form in which it is sent.
func (s Secret) PlanValue() any {
	if s.tagged.Tag == "" {
		Failf("this Secret is empty\nhint: make one with `host.Secret(name)`")
	}
	return s.tagged
}

// Format fails the deploy, with the right way to make text.
func (Secret) Format(fmt.State, rune) { refuseText() }

// MarshalText fails as Format does. Without it, encoding/json would write an empty object.
func (Secret) MarshalText() ([]byte, error) {
	refuseText()
	return nil, nil
}

func refuseText() {
	Failf("a secret cannot be formatted into a string\n" +
		"hint: join it to text with `plan.Compose(\"token=\", secret)`")
}
