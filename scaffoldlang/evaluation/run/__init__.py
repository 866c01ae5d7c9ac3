"""Running arms on items.

`arms`, `sampling`, `plan`, `driver` and `results` know nothing of files. `folder` keeps a run on disk, and
`study` joins the two.
"""
