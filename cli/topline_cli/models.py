"""`topline models`: the models that this machine's workers and Triton can run."""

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
    """Download pretrained models: resnet50, densenet121, resnext50. Those present are skipped."""
    from topline.inference import backbones, repository

    for name in options.among(names, list(backbones.WEIGHTS)):
        if name in repository.names(repository.added()):
            continue
        with needs_extra("exporting models", "train"):
            from topline.training.pretrained import export_backbone
        with tempfile.TemporaryDirectory() as scratch, output.progress(f"Exporting {name}"):
            export_backbone(name, Path(scratch))
            print(f"Added {repository.add(Path(scratch, name), name)}.")


@app.command()
def add(folder: Annotated[Path, Argument(metavar="DIR", help="From topline train.")]) -> None:
    """Add a trained segmenter or image model. A segmenter is then used for every farm."""
    from topline.estimators.folder import Folder
    from topline.inference import repository

    source = Folder(folder).repository
    if not (names := sorted(repository.names(source))):
        raise BadInputError(f"{folder} holds no segmenter or image model; see topline train")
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
