"""What a server's command table does not say, or gets wrong for our purpose. `A|B` is the subcommand B of A."""

from crucible._native.wire.redis.commands import Role, Shape


def names(text: str) -> frozenset[str]:
    return frozenset(name.replace("|", " ") for name in text.split())


# They change data, and must never reach a contender. Redis flags them as ordinary writes, or not at all.
DESTRUCTIVE = names("FLUSHALL FLUSHDB SWAPDB MIGRATE PFDEBUG FUNCTION|FLUSH FUNCTION|RESTORE")

# Flagged neither read nor write, though a contender needs them.
WRITES = names("EVAL EVALSHA FCALL SCRIPT|LOAD FUNCTION|LOAD FUNCTION|DELETE")

# They name keys, but neither read nor write them.
KEYED_ADMINISTRATIVE = names("WATCH SPUBLISH SSUBSCRIBE SUNSUBSCRIBE")

# Their answers depend on the clock, on memory layout or on the version, without the tip that says so.
NONDETERMINISTIC = names(
    "EXPIRETIME PEXPIRETIME HTTL HPTTL HEXPIRETIME HPEXPIRETIME MEMORY|USAGE XINFO|STREAM XINFO|GROUPS LOLWUT"
)

# Tipped as nondeterministic only for trimming by `~`, which follows the stream's layout.
REPLAYABLE = names("XTRIM")

# Their patterns reach keys that they do not name.
UNBOUNDED = names("SORT SORT_RO")

ROLES = {
    Role.RUNS_SCRIPT: names("EVAL EVALSHA FCALL EVAL_RO EVALSHA_RO FCALL_RO"),
    Role.POPS_AT_RANDOM: names("SPOP"),
    Role.ADDS_TO_STREAM: names("XADD"),
    Role.READS_STREAM: names("XREAD XREADGROUP"),
    Role.BLOCKS: names("BLPOP BRPOP BRPOPLPUSH BLMOVE BLMPOP BZPOPMIN BZPOPMAX BZMPOP WAIT WAITAOF"),
    Role.WATCHES: names("WATCH"),
    Role.UNWATCHES: names("UNWATCH"),
    Role.TRACKS_KEYS: names("CLIENT|TRACKING"),
    Role.LOGS_IN: names("AUTH"),
    Role.SETS_OPTION: names("""
        CLIENT|SETNAME CLIENT|SETINFO CLIENT|NO-EVICT CLIENT|NO-TOUCH CLIENT|CAPA CLIENT|IMPORT-SOURCE
        READONLY READWRITE
    """),
    Role.OPENS_TRANSACTION: names("MULTI"),
    Role.COMMITS: names("EXEC"),
    Role.DISCARDS: names("DISCARD"),
    Role.RESETS: names("RESET"),
    Role.SELECTS_DATABASE: names("SELECT"),
    Role.SETS_PROTOCOL: names("HELLO"),
    Role.SUBSCRIBES: names("SUBSCRIBE PSUBSCRIBE SSUBSCRIBE UNSUBSCRIBE PUNSUBSCRIBE SUNSUBSCRIBE"),
    Role.SETS_REPLY_MODE: names("CLIENT|REPLY"),
    Role.STREAMS_FOR_EVER: names("MONITOR SYNC PSYNC REPLCONF SCRIPT|DEBUG"),
}

SHAPES = {
    Shape.PAIRS: names("HGETALL"),
    Shape.BY_KEY: names("XREAD XREADGROUP"),
    Shape.ALL_SCORES: names("ZSCORE ZMSCORE ZINCRBY ZADD ZRANK ZREVRANK GEOPOS GEODIST"),
    Shape.EVERY_SECOND_A_SCORE: names("ZPOPMIN ZPOPMAX"),
    Shape.SCORED_IF_ASKED: names("ZRANGE ZREVRANGE ZRANGEBYSCORE ZREVRANGEBYSCORE ZUNION ZINTER ZDIFF"),
    Shape.THIRD_A_SCORE: names("BZPOPMIN BZPOPMAX"),
    Shape.NESTED_SCORES: names("ZMPOP BZMPOP"),
    Shape.PLACES: names("GEOSEARCH GEORADIUS GEORADIUS_RO GEORADIUSBYMEMBER GEORADIUSBYMEMBER_RO"),
}

# When the server will not give its table: (flags and tips, last key, commands). No other command is copied.
FALLBACK = (
    (
        "readonly",
        1,
        names("""
            GET GETRANGE STRLEN GETBIT BITCOUNT TYPE HGET HMGET HGETALL HEXISTS HLEN HSTRLEN LRANGE LINDEX LLEN LPOS
            SCARD SISMEMBER SMISMEMBER ZSCORE ZMSCORE ZCARD ZCOUNT ZRANK ZREVRANK ZRANGE ZREVRANGE ZRANGEBYSCORE
            ZREVRANGEBYSCORE XRANGE XREVRANGE XLEN GEOPOS GEODIST GEOSEARCH
        """),
    ),
    ("readonly", -1, names("MGET EXISTS PFCOUNT")),
    ("readonly", 0, names("XREAD DBSIZE")),
    ("readonly nondeterministic_output_order", -1, names("SMEMBERS SINTER SUNION SDIFF HKEYS HVALS")),
    ("readonly nondeterministic_output_order", 0, names("KEYS")),
    (
        "readonly nondeterministic_output",
        0,
        names(
            "SCAN SSCAN HSCAN ZSCAN TTL PTTL RANDOMKEY SRANDMEMBER HRANDFIELD ZRANDMEMBER DUMP OBJECT XINFO XPENDING"
        ),
    ),
    ("write nondeterministic_output", 1, names("SPOP XADD XCLAIM XAUTOCLAIM")),
    (
        "write",
        1,
        names("""
            SET SETEX PSETEX SETNX GETEX GETDEL APPEND INCR INCRBY DECR DECRBY EXPIRE PEXPIRE PERSIST HSET HMSET HDEL
            HINCRBY LPUSH RPUSH LPOP RPOP LREM LTRIM SADD SREM ZADD ZREM ZINCRBY
        """),
    ),
    ("write", -1, names("DEL UNLINK")),
    ("write", -1, ROLES[Role.BLOCKS] - names("WAIT WAITAOF") | names("XREADGROUP")),
    (
        "admin",
        0,
        names("""
            ACL AUTH BGREWRITEAOF BGSAVE CLIENT CLUSTER COMMAND COMMANDLOG CONFIG DEBUG ECHO FAILOVER FUNCTION INFO
            LASTSAVE LATENCY MEMORY MODULE PFSELFTEST PING PUBLISH PUBSUB QUIT READONLY READWRITE REPLICAOF ROLE SAVE
            SCRIPT SHUTDOWN SLAVEOF SLOWLOG TIME UNWATCH WAIT WAITAOF
        """),
    ),
)
