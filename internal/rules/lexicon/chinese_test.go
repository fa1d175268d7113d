package lexicon

import (
	"cmp"
	"strings"
	"testing"
)

func TestBuildSimplificationTable(t *testing.T) {
	table, err := BuildSimplificationTable()
	if err != nil {
		t.Fatal(err)
	}
	for traditional, expected := range map[string]string{
		"說話": "说话", "發現": "发现", "頭髮": "头发",
		"譴責": "谴责", // 譴 occurs only next to other traditional characters
		"認為": "认为", // 為 is a regional variant
		"著作": "著作", "说话": "说话", "吃": "吃",
	} {
		if actual := strings.Map(func(char rune) rune { return cmp.Or(table[char], char) }, traditional); actual != expected {
			t.Errorf("%s is simplified to %s, expected %s", traditional, actual, expected)
		}
	}
}
