package pipelines

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/rolecast/rolecast/internal/storage/storagetest"
)

var imageRoot = flag.String("image", "", "`directory` that infra/layout.sh has filled")

// TestImageLaunchesAndWorks uses each image's entry point, variables and binary as both the
// launcher and the worker of a job. Without a container engine, their paths are prefixed with -image.
func TestImageLaunchesAndWorks(t *testing.T) {
	if *imageRoot == "" {
		t.Skip("needs -image: run infra/check.sh")
	}
	dockerfile, err := os.ReadFile("../infra/Dockerfile")
	requireNoError(t, err)
	local := newEmbedParams(t, t.TempDir(), generateLines(1, 100))
	runEmbed(t, local)
	for _, target := range []string{"cpu", "gpu"} {
		t.Run(target, func(t *testing.T) {
			_, stage, _ := strings.Cut(string(dockerfile), " AS "+target+"\n")
			stage, _, _ = strings.Cut(stage, "\nFROM ")
			c := container{boot: *imageRoot + regexp.MustCompile(`(?m)^ENTRYPOINT \["(.*)"\]$`).FindStringSubmatch(stage)[1]}
			for _, variable := range regexp.MustCompile(`(?m)^ENV (\w+=)(.*)$`).FindAllStringSubmatch(stage, -1) {
				c.env = append(c.env, variable[1]+*imageRoot+variable[2])
			}
			bucket := storagetest.NewBucket(t)
			launcher := exec.CommandContext(t.Context(), *imageRoot+"/usr/local/bin/rolecast", "embed",
				"--lang=de", "--format=tokens", "--encoder="+tinyEncoder.Name, "-o", bucket+"/de", local.Inputs[0],
				"--endpoint="+startPrism(t), "--staging_location="+bucket+"/staging",
				"--environment_type=EXTERNAL", "--environment_config="+startPool(t, c, func() {}).endpoint)
			launcher.Env = append(os.Environ(), c.env...)
			if out, err := launcher.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			assertSameShards(t, bucket+"/de", local.Dir)
		})
	}
}
