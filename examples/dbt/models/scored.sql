-- Stands in for your scored table: 4,000 simulated customers a month. The first month is the reference.
{{ config(materialized='table') }}

with drawn as (
    select
        date '2026-01-01' + to_months((i // 4000)::integer) as month,
        ['north', 'south'][1 + i % 2] as region,
        md5_number_lower('tenure' || i) / 2 ^ 64 as u,
        md5_number_lower('churn' || i) / 2 ^ 64 as luck,
        {{ var('scenario') == 'degraded' }} and i >= 4000 as degraded
    from range({{ var('months') }} * 4000) as r (i)
),

customers as (
    select
        *,
        floor(120 * if(degraded, u * u, u))::integer as tenure,
        round(1 / (1 + exp(0.025 * tenure)), 4) as p
    from drawn
)

select
    month,
    region,
    tenure,
    p,
    luck < if(degraded, 0.1, p) and {{ var('scenario') != 'one_class' }} as churn
from customers
where {{ var('scenario') != 'empty' }}
