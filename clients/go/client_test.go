package chartproof

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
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

func TestADeadServerIsStartedAgain(t *testing.T) {
	client, release := start(t, "{apiVersion: v1, kind: A}")
	for range 3 {
		if err := client.process.command.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		rendered, err := client.Render(context.Background(), release(Object{}))
		if err != nil || rendered.Chart.Version != "1.0.0" {
			t.Fatal(rendered, err)
		}
	}
	if err := client.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Version(context.Background()); !errors.Is(err, ErrEnded) {
		t.Fatal("a closed client answered: ", err)
	}
}

func TestAServerThatKeepsDyingIsAnError(t *testing.T) {
	client, err := Start(exec.Command(os.Getenv("CHARTPROOF"), "serve", "--no-such-flag"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Version(context.Background()); !errors.Is(err, ErrEnded) || client.Close() == nil {
		t.Fatal(err)
	}
}

func TestValidateAndVersion(t *testing.T) {
	client, release := start(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: 1}}")
	report, err := client.Validate(context.Background(), release(Object{}))
	if err != nil || report.Findings[0].Type != "rejected" || report.Findings[0].Causes[0].Kind != "field" {
		t.Fatal(report, err)
	}
	version, err := client.Version(context.Background())
	if err != nil || version.Protocol != 1 || !slices.Contains(version.Methods, "validate") {
		t.Fatal(version, err)
	}
}

func TestDiff(t *testing.T) {
	client, release := start(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: {{ .Values.a }} }}")
	report, err := client.Diff(context.Background(), release(Object{"a": "one"}), release(Object{"a": "two"}))
	if err != nil || len(report.Findings) != 1 || report.Findings[0].Changes[0].Actual != "two" {
		t.Fatal(report, err)
	}
}

func TestEveryFieldOfAReportHasItsPlace(t *testing.T) {
	type schema struct {
		Ref        string `json:"$ref"`
		Properties map[string]*schema
		Items      *schema
		OneOf      []*schema
		Defs       map[string]*schema `json:"$defs"`
	}
	var root schema
	text, err := os.ReadFile("../../docs/schemas/report.schema.json")
	if err := errors.Join(err, json.Unmarshal(text, &root)); err != nil {
		t.Fatal(err)
	}
	seen := map[*schema]bool{}
	var walk func(*schema, reflect.Type)
	walk = func(node *schema, holder reflect.Type) {
		for holder.Kind() == reflect.Pointer || holder.Kind() == reflect.Slice {
			holder = holder.Elem()
		}
		if node == nil || seen[node] {
			return
		}
		seen[node] = true
		for _, same := range append(node.OneOf, node.Items, root.Defs[strings.TrimPrefix(node.Ref, "#/$defs/")]) {
			walk(same, holder)
		}
		for key, property := range node.Properties {
			fields := reflect.VisibleFields(holder)
			if at := slices.IndexFunc(fields, func(it reflect.StructField) bool { return it.Tag.Get("json") == key }); at < 0 {
				t.Errorf("%s lacks %q", holder, key)
			} else {
				walk(property, fields[at].Type)
			}
		}
	}
	walk(&root, reflect.TypeFor[Report]())
	for name, definition := range root.Defs {
		if !seen[definition] {
			t.Errorf("no type stands for %q", name)
		}
	}
}
