-- When a change was made, in ns, and how surely by its step: 2 for a file tool or a restore, 1 if the command's words
-- named the file, and 0 if it was only seen to change. They tell whose it is when two sessions share a folder.
ALTER TABLE file_changes ADD COLUMN since INTEGER;
ALTER TABLE file_changes ADD COLUMN until INTEGER;
ALTER TABLE file_changes ADD COLUMN sureness INTEGER;
CREATE INDEX file_changes_by_time ON file_changes (path, until) WHERE until IS NOT NULL;
