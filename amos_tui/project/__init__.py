"""What a project supplies: instructions, skills, and the files that are used only once it is trusted."""
