-- A mode is st_mode, with the kind of file. With no mode, a copy is of a plain file, and no copy means no file.
-- With a mode and no copy, none was kept. A folder's copy is empty, and a link's is its target.
ALTER TABLE file_changes ADD COLUMN before_mode INTEGER;
ALTER TABLE file_changes ADD COLUMN after_mode INTEGER;
-- Another program made the change while the step ran.
ALTER TABLE file_changes ADD COLUMN outside INTEGER NOT NULL DEFAULT 0;
-- The copy holds a secret, so it is encrypted with the key beside the store.
ALTER TABLE file_copies ADD COLUMN sealed INTEGER NOT NULL DEFAULT 0;
