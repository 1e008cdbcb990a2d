from pickapart.cli import options, service_options

PANEL = service_options.PANEL


def command(
    config: service_options.ConfigFile,
    jsonl: options.Jsonl = None,
    csv: options.Csv = None,
    feeds: service_options.Feeds = None,
) -> None:
    """Write out every stored result, feed by feed in frame order. The service may be running."""
    import sys

    from pickapart.cli.targets import check_targets, spare_config
    from pickapart.config.file import load_config
    from pickapart.records.errors import UsageError
    from pickapart.reports.exporting import export_csv, export_jsonl

    if not (jsonl or csv):
        raise UsageError("say where to write: --jsonl OUT, --csv OUT or both")
    settings = load_config(config)
    check_targets(jsonl, csv)
    spare_config(config, settings.data, jsonl, csv)
    for path, export in ((jsonl, export_jsonl), (csv, export_csv)):
        if path:
            print(f"Results written to {path}: {export(settings, settings.select(feeds), path):,}", file=sys.stderr)
