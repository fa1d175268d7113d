package main

import "fmt"

// goldPredicates is the value of --predicates: true for gold, false for predicted.
type goldPredicates bool

func (g goldPredicates) MarshalText() ([]byte, error) {
	if g {
		return []byte("gold"), nil
	}
	return []byte("predicted"), nil
}

func (g *goldPredicates) UnmarshalText(text []byte) error {
	if *g = string(text) == "gold"; !*g && string(text) != "predicted" {
		return fmt.Errorf("unknown predicates %q: use predicted or gold", text)
	}
	return nil
}
