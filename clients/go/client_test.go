package chartproof

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// start runs the binary that CHARTPROOF names, and gives a release of a chart with this one template.
func start(t *testing.T, template string, flags ...string) (*Client, func(values any) any) {
	folder := t.TempDir()
	if err := errors.Join(
		os.Mkdir(filepath.Join(folder, "templates"), 0o700),
		os.WriteFile(filepath.Join(folder, "Chart.yaml"), []byte("{apiVersion: v2, name: demo, version: 1.0.0}"), 0o600),
		os.WriteFile(filepath.Join(folder, "templates", "a.yaml"), []byte(template), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	client, err := Start(exec.Command(os.Getenv("CHARTPROOF"), append([]string{"serve"}, flags...)...))
	if err != nil {
		t.Fatal("set CHARTPROOF to the binary: ", err)
	}
	t.Cleanup(func() {
		if err := client.Close(); err != nil {
			t.Error(err)
		}
	})
	return client, func(values any) any {
		return Object{"name": "demo", "chart": folder, "values": []any{Object{"inline": values}}}
	}
}

func TestEachCallerGetsItsOwnAnswer(t *testing.T) {
	client, release := start(t, "{apiVersion: v1, kind: {{ .Values.kind }} }")
	var callers sync.WaitGroup
	for caller := range 200 {
		callers.Add(1)
		go func() {
			defer callers.Done()
			kind := fmt.Sprint("Kind", caller)
			rendered, err := client.Render(context.Background(), release(Object{"kind": kind}))
			if err != nil || rendered.Objects[0]["kind"] != kind {
				t.Errorf("%s: got %v, %v", kind, rendered, err)
			}
		}()
	}
	callers.Wait()
}

func TestAContextStopsTheRender(t *testing.T) {
	endless := "{{ if .Values.loop }}{{ range 9000000000000 }}{{ end }}{{ end }}"
	client, release := start(t, endless, "--jobs=1", "--limit=steps=9000000000000", "--limit=seconds=100000")
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	if _, err := client.Render(ctx, release(Object{"loop": true})); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	// The one worker answers this only once the first render has stopped.
	if _, err := client.Render(context.Background(), release(Object{})); err != nil {
		t.Fatal(err)
	}
}

func TestAnOverlongRequestFailsAlone(t *testing.T) {
	client, release := start(t, "", "--max-request-bytes=1000")
	_, err := client.Compare(context.Background(), release(Object{"a": strings.Repeat("a", 2000)}))
	if refusal := new(Error); !errors.As(err, &refusal) || refusal.Kind != "limit" {
		t.Fatal(err)
	}
	if report, err := client.Compare(context.Background(), release(Object{})); err != nil || len(report.Findings) != 0 {
		t.Fatal(report, err)
	}
}
