-- The contract's three tables, over the `stored` schema that analytics.py fills. Times are in UTC.
-- An export makes the same tables in model/tables.py, and a test holds the two equal.
CREATE SCHEMA analytics;

CREATE MACRO stored.utc(moment) AS make_timestamp(epoch_us(moment));
CREATE MACRO stored.hex(code) AS printf('%016x', code);
CREATE MACRO stored.shown(code, name) AS coalesce(name, if(code = 0, '(other)', '#' || stored.hex(code)));

CREATE VIEW analytics.endpoint_comparisons AS
SELECT
    c.comparison_id,
    c.run_uuid,
    run.arena_uuid,
    run.organization_uuid,
    run.interlay_uuid,
    stored.utc(c.occurred_at) AS occurred_at,
    serving.endpoint_uuid AS source_endpoint_uuid,
    run.endpoint_kind AS source_endpoint_kind,
    run.protocol_family,
    run.adapter_id,
    serving.dispatch_plan,
    run.node,
    run.listener,
    run.connection_mode,
    run.adapter_version,
    serving.dispatch_plan_version,
    stored.access(c.operation_class) AS operation_class,
    stored.hex(c.operation) AS operation_fingerprint,
    stored.shown(c.operation, names.name) AS operation,
    names.name AS route,
    c.expected_targets,
    c.observed_targets,
    stored.consensus(c.consensus) AS consensus,
    winner.name AS latency_winner,
    winner.endpoint_uuid AS latency_winner_endpoint_uuid,
    stored.utc(c.occurred_at) + to_days(run.retention_days) AS expires_at,
    if((c.trace_id_high | c.trace_id_low) = 0, NULL, stored.hex(c.trace_id_high) || stored.hex(c.trace_id_low))
        AS trace_id
FROM stored.comparisons AS c
JOIN stored.runs AS run ON run.run_uuid = c.run_uuid
JOIN stored.targets AS serving ON serving.run_uuid = c.run_uuid AND serving.target = 0
LEFT JOIN stored.targets AS winner ON winner.run_uuid = c.run_uuid AND winner.target = c.latency_winner
LEFT JOIN stored.names ON names.run_uuid = c.run_uuid AND names.code = c.operation;

CREATE VIEW analytics.endpoint_comparison_target_observations AS
SELECT
    o.comparison_id,
    o.run_uuid,
    endpoint.name AS target,
    if(o.target = 0, 'serving', 'contender') AS role,
    endpoint.endpoint_uuid,
    endpoint.dispatch_plan,
    endpoint.dispatch_plan_version,
    run.endpoint_kind,
    run.semantics AS comparison_semantics,
    stored.outcome(o.outcome) AS outcome,
    stored.result(o.result) AS result,
    stored.reason(nullif(o.reason, 0)) AS reason,
    nullif(o.status, 0) AS status,
    o.reply_bytes,
    o.result_count,
    if(run.semantics = 'canonical', stored.hex(nullif(o.digest, 0)), NULL) AS digest,
    o.queue_delay_us,
    o.dispatch_latency_us,
    ((o.queue_delay_us::BIGINT + o.dispatch_latency_us + o.overhead_us) % (1::BIGINT << 32))::UINTEGER
        AS total_latency_us,
    stored.kind(nullif(o.difference_kind, 0)) AS difference_kind,
    stored.shown(nullif(o.difference_path, 0), names.name) AS difference_path
FROM stored.observations AS o
JOIN stored.runs AS run ON run.run_uuid = o.run_uuid
JOIN stored.targets AS endpoint ON endpoint.run_uuid = o.run_uuid AND endpoint.target = o.target
LEFT JOIN stored.names ON names.run_uuid = o.run_uuid AND names.code = o.difference_path;

CREATE VIEW analytics.endpoint_comparison_delivery_gaps AS
WITH gaps AS (
    SELECT r.run_uuid, r.window_start, r.window_s, r.target, r.operation, rule.kind, rule.reason, sum(r.count) AS count
    FROM stored.rollups AS r
    JOIN stored.gap_rules AS rule ON rule.measure = r.measure AND rule.key = r.key
    GROUP BY ALL
)
SELECT
    gaps.run_uuid,
    run.arena_uuid,
    run.organization_uuid,
    run.interlay_uuid,
    run.node,
    stored.utc(gaps.window_start) AS window_start,
    gaps.window_s,
    gaps.kind,
    nullif(gaps.reason, '') AS reason,
    endpoint.name AS target,
    endpoint.endpoint_uuid,
    stored.shown(nullif(gaps.operation, 0), names.name) AS operation,
    gaps.count::BIGINT AS count
FROM gaps
JOIN stored.runs AS run ON run.run_uuid = gaps.run_uuid
LEFT JOIN stored.targets AS endpoint ON endpoint.run_uuid = gaps.run_uuid AND endpoint.target = nullif(gaps.target, 0)
LEFT JOIN stored.names ON names.run_uuid = gaps.run_uuid AND names.code = gaps.operation;
