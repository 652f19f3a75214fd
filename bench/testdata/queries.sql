create table t(id integer primary key, a integer, b text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 400000)
insert into t select i, i * 7919 % 10007, printf('%x-%d', i * 2654435761 % 1000003, i % 97) from n;
create index by_a on t(a);
create index by_b on t(b);
select count(*), sum(a), max(b) from t where b like '%7-1%';
select a % 10, count(distinct b), avg(length(b)) from t group by 1;
select count(*) from t x join t y on x.a = y.a where x.id < 40000 and y.id % 3 = 0;
