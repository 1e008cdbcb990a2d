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

    from pickapart.config.file import load_config
    from pickapart.records.errors import UsageError
    from pickapart.reports.exporting import export_csv, export_jsonl

    if not (jsonl or csv):
        raise UsageError("say where to write: --jsonl OUT, --csv OUT or both")
    settings = load_config(config)
    targets = [path.resolve() for path in (jsonl, csv) if path]
    if len(set(targets)) < len(targets):
        raise UsageError("--jsonl and --csv name the same file")
    for target in targets:
        if target == config.resolve() or target.is_relative_to((settings.data / "feeds").resolve()):
            raise UsageError(f"{target} is the config or lies among the stores: write somewhere else")
    for path, export in ((jsonl, export_jsonl), (csv, export_csv)):
        if path:
            print(f"Results written to {path}: {export(settings, settings.select(feeds), path):,}", file=sys.stderr)
