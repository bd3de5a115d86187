<?php
// phpredis with its default settings: phpredis.php PORT

function connect(): Redis
{
    $client = new Redis();
    $client->pconnect('127.0.0.1', (int) $GLOBALS['argv'][1]);
    return $client;
}

function show(mixed $value): void
{
    echo json_encode($value), "\n";
}

show(connect()->mget(['item:1', 'item:404']));

$client = connect();  // the persistent connection again, which phpredis tests with ECHO
show($client->multi()->incr('n')->incr('n')->exec());
$client->watch('n');
$value = (int) $client->get('n');
$client->multi()->set('n', $value * 2)->exec();
show($client->pipeline()->eval("return redis.call('INCR', KEYS[1])", ['n'], 1)->exec());

$client->rPush('jobs', 'job');
show($client->blPop(['jobs'], 0)[1]);
