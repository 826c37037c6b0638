package value

import (
	"math"
	"reflect"
	"testing"
	"time"
)

type site struct {
	HTTPPort uint16
	UserID   *int
	Wait     time.Duration `plan:"patience"`
	Skipped  bool          `plan:"-"`
}

func TestAStructComesBackAsItWent(t *testing.T) {
	sent := site{HTTPPort: 80, Wait: 1500 * time.Millisecond}
	plain, _ := Encode(&sent)
	if want := (Map{{"http_port", int64(80)}, {"user_id", nil}, {"patience", 1.5}}); !reflect.DeepEqual(plain, want) {
		t.Errorf("encoded as %#v", plain)
	}
	if back, err := Decode[site](plain); back != sent {
		t.Errorf("came back as %+v: %v", back, err)
	}
}

func TestMapsAreSortedAndStrayBytesKept(t *testing.T) {
	plain, _ := Encode(map[string]string{"b": "\xff", "a": "", "c": "é"})
	if want := (Map{{"a", ""}, {"b", []byte{0xff}}, {"c", "é"}}); !reflect.DeepEqual(plain, want) {
		t.Errorf("encoded as %#v", plain)
	}
}

func failure[T any](_ T, err error) error { return err }

func TestMistakesAreNamed(t *testing.T) {
	cycle := map[string]any{}
	cycle["self"] = cycle
	for want, err := range map[string]error{
		"contains itself":                 failure(Encode(cycle)),
		"has a func(), which is not data": failure(Encode([]any{func() {}})),
		"has 18446744073709551615, which is too large for an integer": failure(Encode(uint64(math.MaxUint64))),
		"has no `http_port`": failure(Decode[site](Map{})),
		"must be within the range of uint8, not the integer -1": failure(Decode[uint8](int64(-1))),
		"has an item 2, which must be text, not null":           failure(Decode[[]string]([]any{"a", nil})),
		"must be a map, not a list":                             failure(Decode[Map]([]any{})),
		"is unavailable: it is a password":                      failure(Decode[string](Tagged{"unavailable", "it is a password"})),
	} {
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
