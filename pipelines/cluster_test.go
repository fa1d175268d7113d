package pipelines

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"
)

func listenOnLoopback(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	return listener
}

func findFreePort(t *testing.T) int {
	listener := listenOnLoopback(t)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// startPrism returns the endpoint of a job server.
func startPrism(t *testing.T) string {
	port := findFreePort(t)
	_, err := prism.CreateJobServer(t.Context(), prism.Options{Port: port})
	requireNoError(t, err)
	return fmt.Sprint("localhost:", port)
}

// startProcess runs a command in its own process group, which is killed when the test ends.
func startProcess(t *testing.T, cmd *exec.Cmd) error {
	var output strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output, &output, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("output of %s:\n%s", cmd.Args[0], output.String())
		}
	})
	return nil
}

// startFlink returns the endpoint of Beam's job server, in front of a Flink cluster with
// managerCount task managers.
func startFlink(t *testing.T, managerCount int) string {
	dir := t.TempDir()
	out, err := exec.Command("mvn", "-q", "-B", "-f", "../tools/flink/pom.xml", "dependency:build-classpath", "-Dmdep.outputFile="+dir+"/classpath").CombinedOutput()
	if err != nil {
		t.Fatalf("mvn: %v\n%s", err, out)
	}
	classpath, err := os.ReadFile(dir + "/classpath")
	requireNoError(t, err)
	rest, jobs := findFreePort(t), findFreePort(t)
	config, err := os.ReadFile("../tools/flink/flink-conf.yaml")
	requireNoError(t, err)
	writeLines(t, dir+"/flink-conf.yaml", string(config), fmt.Sprint("rest.port: ", rest), fmt.Sprint("jobmanager.rpc.port: ", findFreePort(t)))
	java := func(class string, args ...string) {
		options := []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.io.tmpdir=" + dir, "-cp", string(classpath)}
		for _, name := range []string{"lang", "util", "nio", "time"} {
			options = append(options, "--add-opens=java.base/java."+name+"=ALL-UNNAMED")
		}
		requireNoError(t, startProcess(t, exec.Command("java", append(append(options, class), args...)...)))
	}
	java("org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint", "--configDir", dir)
	for range managerCount {
		java("org.apache.flink.runtime.taskexecutor.TaskManagerRunner", "--configDir", dir)
	}
	java("org.apache.beam.runners.flink.FlinkJobServerDriver", fmt.Sprint("--flink-master=localhost:", rest),
		"--job-host=localhost", "--job-port="+strconv.Itoa(jobs), "--artifact-port=0", "--expansion-port=0", "--artifacts-dir="+dir+"/artifacts")
	endpoint := fmt.Sprint("localhost:", jobs)
	for range 300 {
		if connection, err := net.Dial("tcp", endpoint); err == nil {
			requireNoError(t, connection.Close())
			break
		}
		time.Sleep(time.Second)
	}
	return endpoint
}
