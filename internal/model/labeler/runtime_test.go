package labeler

import (
	"testing"

	"github.com/rolecast/rolecast/internal/encoder/devices"
)

func TestCloseFinalizesTheBackendThatOpenCreated(t *testing.T) {
	dir := t.TempDir()
	if err := (&Bundle{Decoders: []Decoder{{}}}).Save(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	model, err := Open(t.Context(), dir, "de", devices.CPU)
	if err != nil {
		t.Fatal(err)
	}
	if model.Close(); !model.backend.IsFinalized() {
		t.Error("the backend is still open after Close")
	}
}
