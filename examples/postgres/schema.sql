-- The highest term that this database has seen. The table has one row.
CREATE TABLE leadership (
    one boolean PRIMARY KEY DEFAULT true CHECK (one),
    term numeric(20) NOT NULL
);
INSERT INTO leadership (term) VALUES (0);

-- Refuses a write unless its session has set `hustings.term` to the highest term seen, or higher.
-- The update locks the row until the commit, so a write of an old term either commits before the
-- first write of the new one, or fails.
CREATE FUNCTION check_term() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    mine numeric := current_setting('hustings.term');
BEGIN
    UPDATE leadership SET term = mine WHERE term <= mine;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'term % is over: a later leader has written', mine;
    END IF;
    RETURN NULL;
END
$$;

CREATE TABLE ledger (
    entry bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    member bigint NOT NULL,
    term numeric(20) NOT NULL DEFAULT current_setting('hustings.term')::numeric
);

-- Every table that the leader writes needs this trigger.
CREATE TRIGGER fenced BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON ledger
    FOR EACH STATEMENT EXECUTE FUNCTION check_term();
