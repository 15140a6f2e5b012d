"""Follow the three examples of ``book/structure.md``, and touch nothing else."""

import re
import shutil

import nbformat

from cbirbook.experiments.notebooks import notebook
from cbirbook.locations import book_dir
from tests.test_docs import run

PAGE = (book_dir() / "book" / "structure.md").read_text("utf-8")
BLOCKS = re.findall(r"^```\{code-block\} \w+\n:caption: (\S+)\n\n(.*?)^```", PAGE, re.M | re.S)


def follow(root):
    cells = []
    for name, code in BLOCKS:
        path = root / name
        if path.suffix == ".ipynb":
            cells.append(nbformat.v4.new_code_cell(code))
        elif path.suffix == ".yml":
            path.write_text(path.read_text().replace("chapters:\n", f"chapters:\n{code}", 1))
        elif path.exists():  # a table
            assert len(code.splitlines()) == 1
            module = re.search(r": (\w+)\.", code)[1]
            (file,) = root.glob(f"lib/**/{module}.py")
            package = ".".join(file.relative_to(root / "lib").parts[:-1])
            table = path.read_text().replace("\n}\n", f"\n{code}}}\n", 1)
            path.write_text(table.replace("\nfrom ", f"\nfrom {package} import {module}\nfrom ", 1))
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_text(code)
    cells[0].metadata.tags = ["parameters"]
    book = nbformat.v4.new_notebook(
        cells=cells, metadata=nbformat.read(notebook("serve"), 4).metadata
    )
    nbformat.write(book, root / "notebooks" / "colour.ipynb")


def test_a_method_a_data_set_and_a_chapter(checkout, album, tmp_path):
    follow(checkout.root)
    pets = tmp_path / "benchmarks" / "pets"
    pets.mkdir(parents=True)
    for path in album.rglob("*.jpg"):
        shutil.copy(path, pets / f"{path.parent.name}-{path.stem[-1]}.jpg")
    commands = """
    cbirbook methods colours
    cbirbook evaluate pets --method colours --set n_bins=4
    cbirbook index album --method colours --out album.index
    cbirbook search album.index album/coffee-a/view1.jpg --top 1
    cbirbook sweep colour --grid n_bins=4 --set dataset=pets --out swept
    cat swept/results.csv
    cbirbook replicate colour
    python -c 'from cbirbook.chapters.scoreboard.figures import *; print(all_claims().iloc[0].to_dict())'
    """
    places = {"CBIRBOOK_DATA": str(pets.parent), "CBIRBOOK_RESULTS": str(tmp_path / "results")}
    output = run("bash", commands, tmp_path, **checkout.variables, **places)
    assert "bins along each of red" in output and re.search(r"1\.00 .*coffee-a/view1", output)
    score = re.search(r"colours on Pets-12: ([\d.]+) mAP", output)[1]
    assert f"{float(re.search(r'^4,pets,([0-9.]+)', output, re.M)[1]):.2f}" == score
    assert "colour/bins.Pets-12.json" in output and "'claim': 'Finer bins rank better'" in output
