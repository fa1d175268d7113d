package rolecast_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/rolecast/rolecast"
)

// This example needs a model, which `rolecast run recipes/de.yaml --work work` trains.
func Example() {
	ctx := context.Background()
	labeler, err := rolecast.Open(ctx, rolecast.Options{Model: "work/model"})
	if err != nil {
		log.Fatal(err)
	}
	sentences, err := labeler.Label(ctx, "de", "Die Frau gab dem Kind ein Buch.")
	if err := errors.Join(err, labeler.Close()); err != nil {
		log.Fatal(err)
	}
	for _, frame := range sentences[0].Frames {
		fmt.Println(sentences[0].Words[frame.Predicate], frame.Sense, frame.Arguments)
	}
}
