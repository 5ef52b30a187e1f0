"""Commands of every family, in an order in which each finds the data that it needs."""

import hashlib
import random

from redis import Redis, ResponseError

MANY = " ".join(f"member{number}" for number in range(200))
LONG_FIELDS = " ".join(f"field{number} {'v' * 70}" for number in range(20))
COUNTER = "return redis.call('INCRBY',KEYS[1],ARGV[1])"
GETTER = "return redis.call('GET',KEYS[1])"
LIBRARY = """#!lua name=library
redis.register_function('bump', function(keys) return redis.call('INCR', keys[1]) end)
redis.register_function{
    function_name='peek', callback=function(keys) return redis.call('GET', keys[1]) end, flags={'no-writes'}
}"""


def sha(script: str) -> str:
    return hashlib.sha1(script.encode()).hexdigest()


def commands(text: str) -> list[tuple[str, ...]]:
    return [tuple(command.split()) for command in text.replace("\n", ";").split(";") if command.strip()]


# The large set and the hash with long values are hash tables, which each server orders by its own random seed.
COMPARED = [
    *commands(f"""
        SET s hello; SET s other NX; SET s hello GET; SETNX t 1; SETEX e 900 v; PSETEX e 900000 v; GETEX e EX 800
        GET s; GET none; APPEND s !; STRLEN s; GETRANGE s 1 3; SUBSTR s 0 1; SETRANGE s 1 a; GETSET t 2; GETDEL t
        MSET a 1 b 2; MSETNX c 3 d 4; MGET a none b; INCR a; DECR a; INCRBY a 5; DECRBY a 2; INCRBYFLOAT b 0.1; LCS s e
        SETBIT bits 9 1; GETBIT bits 9; BITCOUNT bits; BITPOS bits 1; BITOP OR both bits s; BITFIELD bits INCRBY u8 0 3
        BITFIELD_RO bits GET u8 0; PFADD hll a b c; PFMERGE hll2 hll; PFCOUNT hll hll2
        EXISTS a none; TYPE a; TOUCH a; EXPIRE c 900; PEXPIRE c 900000; EXPIREAT d 99999999999; PERSIST c; COPY a a2
        RENAME a2 a3; RENAMENX a3 a4; MOVE a4 1; DEL c; UNLINK none; KEYS *; DBSIZE
        RPUSH l 3 1 2 5 4 9 8 7 6; LPUSH l 0; LPUSHX l 10; RPUSHX l 11; LRANGE l 0 -1; LINDEX l 1; LLEN l; LPOS l 2
        LSET l 0 12; LINSERT l BEFORE 2 13; LREM l 1 13; SORT l; SORT_RO l DESC; SORT l STORE sorted; LPOP l; RPOP l 2
        LMOVE l m LEFT RIGHT; RPOPLPUSH l m; LMPOP 1 l LEFT; LTRIM sorted 0 8; BLPOP none sorted 1; BRPOP sorted 1
        BLMOVE sorted m LEFT LEFT 1; BRPOPLPUSH sorted m 1; BLMPOP 1 1 sorted LEFT; LRANGE s 0 -1
        HSET h {LONG_FIELDS}; HMSET h n 1; HSETNX h f 1.5; HGET h n; HMGET h n none; HGETALL h; HKEYS h; HVALS h
        HLEN h; HEXISTS h n; HSTRLEN h n; HINCRBY h n 2; HINCRBYFLOAT h f 0.1; HDEL h field0
        SADD big {MANY}; SADD few member1 member2 x; SMEMBERS big; SCARD big; SISMEMBER few x; SMISMEMBER few x y
        SINTER big few; SUNION big few; SDIFF big few; SINTERCARD 2 big few; SINTERSTORE i big few
        SUNIONSTORE u big few; SDIFFSTORE di big few; SMOVE few big x; SREM big member3
        ZADD z 3.3 a 1e20 b -inf c 0.1 d 5 e 6 f 7 g 8 h 9 i; ZADD y 0 a 0 b 0 c; ZADD z INCR 0.2 d; ZINCRBY z 1.1 a
        ZSCORE z a; ZMSCORE z a none; ZCARD z; ZCOUNT z 0 9; ZLEXCOUNT y - +; ZRANK z a; ZREVRANK z a
        ZRANGE z 0 -1 WITHSCORES; ZREVRANGE z 0 -1 WITHSCORES; ZRANGEBYSCORE z 0 9 WITHSCORES; ZREVRANGEBYSCORE z 9 0
        ZRANGEBYLEX y - +; ZREVRANGEBYLEX y + -; ZUNION 2 z y WITHSCORES; ZINTER 2 z y; ZDIFF 2 z y WITHSCORES
        ZINTERCARD 2 z y; ZUNIONSTORE zu 2 z y; ZINTERSTORE zi 2 z y; ZDIFFSTORE zd 2 z y; ZRANGESTORE zr z 0 2
        ZPOPMIN z; ZPOPMAX z 2; ZMPOP 1 z MIN; BZPOPMIN z 1; BZPOPMAX z 1; BZMPOP 1 1 z MIN; ZREM y a
        ZREMRANGEBYLEX y [b [b; ZREMRANGEBYRANK zu 0 0; ZREMRANGEBYSCORE zu 5 6
        GEOADD g 13.361389 38.115556 west 15.087269 37.502669 east; GEOPOS g west none; GEODIST g west east km
        GEOHASH g west; GEOSEARCH g FROMLONLAT 15 37 BYRADIUS 200 km ASC WITHCOORD WITHDIST WITHHASH
        GEOSEARCHSTORE gs g FROMMEMBER west BYBOX 900 900 km; GEORADIUS g 15 37 200 km; GEORADIUS_RO g 15 37 200 km
        GEORADIUSBYMEMBER g west 200 km WITHDIST; GEORADIUSBYMEMBER_RO g west 200 km
        XADD x 1-1 f v; XADD x 1-* f v; XADD x * f v; XADD x NOMKSTREAM MAXLEN ~ 100 LIMIT 10 * f v; XLEN x
        XRANGE x - +; XREVRANGE x + -; XREAD STREAMS x 0; XREAD BLOCK 10 STREAMS x 0; XGROUP CREATE x group 0
        XGROUP CREATECONSUMER x group one; XREADGROUP GROUP group one COUNT 1 STREAMS x >; XACK x group 1-1
        XREADGROUP GROUP group one BLOCK 10 STREAMS x >; XGROUP SETID x group 0; XGROUP DELCONSUMER x group one
        XGROUP DESTROY x group; XDEL x 1-1; XTRIM x MAXLEN 2; XSETID x 99999999999999-0
    """),
    ("EVAL", COUNTER, "1", "a", "2"),
    ("EVAL", "return {1, 'two', {3}, redis.status_reply('fine'), redis.error_reply('BAD thing')}", "0"),
    ("EVAL", "redis.call('INCR', KEYS[1]) return redis.call('LPOP', KEYS[1])", "1", "a"),
    ("EVAL_RO", GETTER, "1", "a"),
    ("SCRIPT", "LOAD", GETTER),
    ("FUNCTION", "LOAD", LIBRARY),
    *commands(f"""
        EVALSHA {sha(COUNTER)} 1 a 3; EVALSHA_RO {sha(GETTER)} 1 a; FCALL bump 1 a; FCALL_RO peek 1 a
        FUNCTION DELETE library
    """),
]

NONDETERMINISTIC = commands("""
    SCAN 0; SSCAN big 0; HSCAN h 0; ZSCAN zu 0; RANDOMKEY; TTL e; PTTL e; EXPIRETIME e; PEXPIRETIME e; SRANDMEMBER big
    HRANDFIELD h; ZRANDMEMBER zu; DUMP big; OBJECT ENCODING big; OBJECT IDLETIME big; MEMORY USAGE big; XINFO STREAM x
""")


def run(client: Redis, listed: list[tuple[str, ...]]) -> list[object]:
    """The replies, errors among them, without the library's own readings of them."""
    connection = client.connection_pool.get_connection()
    replies = []
    for command in listed:
        connection.send_command(*command)
        try:
            replies.append(connection.read_response())
        except ResponseError as error:
            replies.append(error)
    client.connection_pool.release(connection)
    return replies


def mixed_workload(client: Redis, seed: int, steps: int) -> None:
    """Its keys are its own, so that several may run at once with no doubt about their order."""
    chance = random.Random(seed)
    text, number, queue, members, stream, scores, fields = (f"{seed}:{name}" for name in "tnqmszh")
    counter = client.register_script(COUNTER)

    def transaction(value: str) -> None:
        with client.pipeline() as queued:
            queued.watch(number)
            queued.multi()
            queued.incr(number).sadd(members, value, f"{value}!").spop(members).xadd(stream, {"f": value})
            queued.publish("news", value).ttl(text).hgetall(fields).execute()

    actions = [
        transaction,
        lambda value: client.set(text, value * chance.choice((1, 3000)), ex=900),
        lambda value: client.pipeline(transaction=False).append(text, value).get(text).rpush(queue, value).execute(),
        lambda value: (client.rpush(queue, value, value), client.blpop([queue], 1)),
        lambda value: (client.sadd(members, *(f"{value}{end}" for end in "abcd")), client.spop(members, 2)),
        lambda value: (client.spop(members), client.smembers(members)),
        lambda value: client.xadd(stream, {"f": value}, maxlen=50, approximate=False),
        lambda value: (
            client.zincrby(scores, chance.random(), value[:3]),
            client.zrange(scores, 0, 9, withscores=True),
        ),
        lambda value: client.hset(fields, value[:4], value * 5),
        lambda value: counter([number], [len(value)]),
    ]
    for _ in range(steps):
        chance.choice(actions)(str(chance.random()))
