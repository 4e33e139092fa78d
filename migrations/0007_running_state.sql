-- What commands and events have switched while the group runs. One row, which changes under the definitions lock.
CREATE TABLE running_state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    state    jsonb NOT NULL DEFAULT 'null'
);
INSERT INTO running_state DEFAULT VALUES;

-- `version` counts every change. This is the latest that changed more than the running state and the logouts, or NULL
-- if that is `version` itself.
ALTER TABLE catalog ADD definitions_version bigint;

-- How the last attempt to rebuild a structure failed, if it did. `problem` has the words.
ALTER TABLE structures ADD rebuild_failure text CHECK (rebuild_failure IN ('no_memory', 'other'));
