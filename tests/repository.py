"""A git repository that owes nothing to the user's own settings."""

import subprocess


def git(folder, *words):
    done = subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def start_repository(folder):
    git(folder, "init", "--quiet", "--template=")
    with (folder / ".git/config").open("a") as settings:
        settings.write("[user]\nname = test\nemail = test@example.invalid\n")
        settings.write("[commit]\ngpgSign = false\n")


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--no-verify", "--message=test")
    return git(folder, "rev-parse", "HEAD")
