"""`topline models`: the models that this machine's workers and Triton can run."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Typer

from topline.errors import BadInputError, needs_extra
from topline_cli import options, output

app = Typer()


@app.callback(invoke_without_command=True)
def models(context: Context) -> None:
    """List, export, add and remove the models in the repository."""
    from topline.inference import repository

    if not context.invoked_subcommand:
        both = repository.SHIPPED, repository.added()
        files = [repository.newest(name, *both) for name in sorted(repository.names(*both))]
        rows = [[*file.parts[-3:-1], file.parent] for file in files if file]
        output.table(["Model", "Version", "Folder"], rows)


@app.command()
def export(names: Annotated[list[str], Argument(metavar="NAME...")]) -> None:
    """Download and export pretrained models, unless they are there already.

    Backbones: resnet50, densenet121, resnext50. For photos: detr, sam_box, sam_everything.
    Naming one of those also replaces any of them that an earlier release exported in 8 bits.
    """
    from topline.inference import backbones, repository
    from topline.photos import finding

    asked = options.among(names, [*backbones.WEIGHTS, *finding.FINDERS])
    needed = set(asked) - repository.names(repository.added())
    if not set(asked).isdisjoint(finding.FINDERS):
        needed.update(finding.outdated_finders(repository.added()))
    for name in sorted(needed):
        with needs_extra("exporting models", "train"):
            from topline.training.finders import export_finder
            from topline.training.pretrained import export_backbone
        print(f"Exporting {name} into {repository.added()} (once)", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            (export_backbone if name in backbones.WEIGHTS else export_finder)(name, Path(scratch))
            repository.add(Path(scratch, name), name)


@app.command()
def add(folder: Annotated[Path, Argument(metavar="DIR", help="From topline train.")]) -> None:
    """Add a fine-tuned segmenter, which is then used for every farm."""
    from topline.estimators.folder import Folder
    from topline.inference import repository
    from topline.inference.segmenter import TUNED

    source = Folder(folder).repository
    if not (names := [name for name in repository.names(source) if name.endswith(TUNED)]):
        raise BadInputError(f"{folder} holds no segmenter; see topline train segmenter")
    for name in names:
        print(f"Added {repository.add(source / name, name)}.")
    print("topline reprocess moves stored clips and calibrations over to it.")


@app.command()
def remove(name: str) -> None:
    """Remove a model that was exported or added."""
    from topline.inference import repository

    options.among([name], sorted(repository.names(repository.added())))
    repository.remove(name)
    print(f"{name} is removed.")
