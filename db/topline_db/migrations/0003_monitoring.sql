ALTER TABLE topline.lanes
    -- A lane is compared with its first passages from this time on.
    ADD baseline_from timestamptz NOT NULL DEFAULT '-infinity',
    ADD drift_checked_at timestamptz NOT NULL DEFAULT '-infinity';
CREATE INDEX ON topline.passages (lane_id, received_at);

CREATE TABLE topline.drift (
    lane_id integer NOT NULL REFERENCES topline.lanes,
    kind text NOT NULL,
    since timestamptz NOT NULL DEFAULT now(),
    advice text NOT NULL,
    PRIMARY KEY (lane_id, kind)
);

-- Roles belong to the whole server, where another database may have made this one.
DO $$ BEGIN
    CREATE ROLE topline_grafana;
EXCEPTION WHEN duplicate_object THEN NULL;
END $$;
ALTER ROLE topline_grafana SET statement_timeout = '30s';
GRANT USAGE ON SCHEMA topline, herd TO topline_grafana;
GRANT SELECT ON
    herd.measurements, topline.farms, topline.lanes, topline.passages, topline.estimates,
    topline.latest_estimates, topline.set_aside, topline.drift
TO topline_grafana;
