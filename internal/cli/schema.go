package cli

import (
	"github.com/spf13/cobra"

	"abreast/internal/study"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the study file, for editors",
		Example: `  abreast schema > study.schema.json
  # then start study.yaml with this line:
  # yaml-language-server: $schema=study.schema.json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := a.stdout.Write(study.Schema)
			return err
		},
	}
}
