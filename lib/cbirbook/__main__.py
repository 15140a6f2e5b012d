from cbirbook.cli import main

main(prog_name="cbirbook")
