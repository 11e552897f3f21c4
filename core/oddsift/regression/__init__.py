"""The one model that says what each cell of a table is expected to be.

For each response, on a scale g chosen from the data,

    g(y) ~ N(mu 1, sigma^2 (I + sum_k theta_k K_k)),      K_k[i, j] = [code_k(i) = code_k(j)] f_k(i) . f_k(j)

which is a linear mixed model with one variance component for each term k. `terms` builds the candidate terms,
`covariance` solves the equations, `components` estimates theta by REML, `variance` lets the noise differ between rows,
and `response` holds outliers out of the fit. See Searle, Casella and McCulloch (1992), Variance Components, and
Rasmussen and Williams (2006), Gaussian Processes for Machine Learning, section 5.4.2, for leave-one-out residuals.
"""
