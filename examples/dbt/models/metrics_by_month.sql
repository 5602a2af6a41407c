select * from logit_metrics('{{ ref("monthly_counts") }}', label, score, by := month, weight := weight)
