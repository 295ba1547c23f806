package statefile_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vino-bmc/vino-bmc/internal/statefile"
)

type content struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
}

func TestWhatIsSavedIsPrivateAndLoads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "state.json")
	got, want := content{Name: "default"}, content{1, "saved"}
	if err := statefile.Load(path, 1, &got); err != nil || got.Name != "default" {
		t.Fatalf("a missing file gives %v, %v", got, err)
	}
	if err := statefile.Save(path, want); err != nil {
		t.Fatal(err)
	}
	if err := statefile.Load(path, 1, &got); err != nil || got != want {
		t.Fatalf("got %v, %v", got, err)
	}
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
}

func TestANewerFormatIsNotDamage(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":2,"name":["a"]}`: "state.json has version 2",
		`{"version":1,"name":["a"]}`: "state.json is damaged",
		`{"version":1,`:              "state.json is damaged",
		``:                           "state.json is damaged",
	} {
		err := statefile.Decode("state.json", []byte(text), 1, &content{})
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, statefile.ErrDamaged) != strings.Contains(want, "damaged") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
