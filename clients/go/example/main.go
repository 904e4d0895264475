// Resolves a helm.v3.Chart as Pulumi's provider would, and prints the objects and what was lost.
//
//	go run ./example [-cluster 1.34] '{"release_name": "shop", "path": "../../testcharts/lost-ingress"}'
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"chartproof"
)

func main() {
	program := flag.String("chartproof", "chartproof", "the chartproof binary")
	cluster := flag.String("cluster", "", "live, a mock such as 1.34, or a snapshot file")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("give the provider's jsonOpts as the one argument")
	}
	if err := resolve(*program, flag.Arg(0), *cluster); err != nil {
		log.Fatal(err)
	}
}

func resolve(program, jsonOpts, cluster string) (err error) {
	// A provider starts one client and keeps it for its whole life.
	server := exec.Command(program, "serve")
	server.Stderr = os.Stderr
	client, err := chartproof.Start(server)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close()) }()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	rendered, err := client.PulumiChart(ctx, jsonOpts, cluster)
	if err != nil {
		return err
	}
	for _, object := range rendered.Objects {
		metadata, _ := object["metadata"].(map[string]any)
		fmt.Printf("create %v %v %v\n", object["apiVersion"], object["kind"], metadata["name"])
	}
	for _, warning := range rendered.Warnings {
		fmt.Printf("warning: %s %s is lost: %s\n", warning.Resource.Kind, warning.Resource.Name, warning.Message)
		for _, cause := range warning.Causes {
			fmt.Printf("  because of %s at %s:%d\n", cause.Fact, cause.File, cause.Line)
		}
	}
	for _, note := range rendered.Notes {
		fmt.Printf("note: %s\n", note.Message)
	}
	return nil
}
