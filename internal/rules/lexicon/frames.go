package lexicon

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// ReadFrameNet adds each verb's frames from FrameNet's luIndex.xml.
func ReadFrameNet(r io.Reader, frames Index) error {
	var index struct {
		Units []struct {
			Name  string `xml:"name,attr"`
			Frame string `xml:"frameName,attr"`
		} `xml:"lu"`
	}
	if err := xml.NewDecoder(r).Decode(&index); err != nil {
		return err
	}
	for _, unit := range index.Units {
		if verb, ok := strings.CutSuffix(unit.Name, ".v"); ok {
			frames.Add(normalizeLemma(verb), "FrameNet "+unit.Frame)
		}
	}
	return nil
}

type verbNetClass struct {
	ID      string `xml:"ID,attr"`
	Members []struct {
		Name string `xml:"name,attr"`
	} `xml:"MEMBERS>MEMBER"`
	Subclasses []verbNetClass `xml:"SUBCLASSES>VNSUBCLASS"`
}

// ReadVerbNet adds each verb's top-level classes, as frames, from a tar of VerbNet.
func ReadVerbNet(r io.Reader, frames Index) error {
	return forEachXML(r, func(top *verbNetClass) {
		for classes := []verbNetClass{*top}; len(classes) > 0; classes = append(classes[1:], classes[0].Subclasses...) {
			for _, member := range classes[0].Members {
				frames.Add(normalizeLemma(member.Name), "VerbNet "+top.ID)
			}
		}
	})
}

// ReadFrameTable adds each verb's frames from lines of "frame TAB verb". An optional third column
// is a part of speech, and rows where it doesn't start with v are skipped. Frame names are
// prefixed with source, and keep the spelling of their first occurrence.
func ReadFrameTable(r io.Reader, source string, frames Index) error {
	names := map[string]string{}
	return forEachRow(r, []string{"frame", "verb"}, func(cells []string) bool {
		verb := len(cells) == 2 || strings.HasPrefix(normalizeLemma(cells[2]), "v")
		if verb {
			key := normalizeLemma(cells[0])
			names[key] = cmp.Or(names[key], norm.NFC.String(cells[0]))
			frames.Add(normalizeLemma(cells[1]), source+" "+names[key])
		}
		return verb
	})
}
