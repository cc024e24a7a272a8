import pytest

from pkuq.readers import read_estimates, sample

PARAMETERS = "parameter,value,CV,se_lin,rse_lin\nCl_pop,0.2,,0.01,5\nomega_Cl,0.3,30,0.04,13\n"
LOG = "Cl_pop,0.0025,0.001\nomega_Cl,0.001,0.0016\n"
NATURAL = "Cl_pop,0.0001,0.0002\nomega_Cl,0.0002,0.0016\n"


@pytest.fixture
def folder(write):
    def save(parameters, matrix):
        if matrix:
            write(matrix, "fit/FisherInformation/covarianceEstimatesLin.txt")
        return write(parameters, "fit/populationParameters.txt").parent

    return save


@pytest.mark.parametrize(("matrix", "log"), [(LOG, ["Cl_pop"]), (NATURAL, [])])
def test_the_reported_ses_settle_the_scale(folder, matrix, log):
    fit = read_estimates(folder(PARAMETERS, matrix))
    assert fit.log == log
    assert fit.correlation.iloc[0, 1] == pytest.approx(0.5)
    assert fit.draw(10_000, rng=1).std().tolist() == pytest.approx([0.01, 0.04], rel=0.03)


def test_a_value_of_one_fits_both_scales(folder):
    path = folder(PARAMETERS.replace("0.2,,0.01", "1.0001,,0.05"), LOG)
    with pytest.raises(ValueError, match=r"scale of Cl_pop cannot be settled.*log="):
        read_estimates(path)
    matrix = path / "FisherInformation" / "covarianceEstimatesLin.txt"
    fit = read_estimates(path / "populationParameters.txt", covariance=matrix, log=["Cl_pop"])
    assert fit.log == ["Cl_pop"]


def test_negative_draws_of_an_omega_are_counted(folder):
    parameters = "parameter,value,se_lin\ngamma_pop,0.1,0.1\nomega_Cl,0.1,0.1\n"
    fit = read_estimates(folder(parameters, "gamma_pop,0.01,0\nomega_Cl,0,0.01\n"))
    with pytest.warns(UserWarning, match="omega_Cl is negative") as caught:
        negative = (fit.draw(1000, rng=1)["omega_Cl"] < 0).sum()
    assert [f"{negative} of 1,000" in str(warning.message) for warning in caught] == [True]


def test_choosing_between_two_methods(folder, write):
    both = "parameter,value,se_lin,se_sa\nCl_pop,0.2,0.01,0.02\nomega_Cl,0.3,0.04,0.04\n"
    write(LOG.replace("0.0025", "0.01"), "fit/FisherInformation/covarianceEstimatesSA.txt")
    assert read_estimates(folder(both, LOG)).se["Cl_pop"] == pytest.approx(0.1)
    assert read_estimates(folder(both, LOG), method="lin").se["Cl_pop"] == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("parameters", "matrix", "message"),
    [
        (PARAMETERS.replace("0.01", "0.008"), LOG, "scale of Cl_pop cannot be settled.*logit"),
        (PARAMETERS.replace("0.01", "nan"), LOG, "no SE for 'Cl_pop'"),
        (PARAMETERS.replace("se_lin", "se_sa"), LOG, "left over"),
        (PARAMETERS + "V_pop,40,,2,5\n", LOG, "nothing for 'V_pop'"),
        (PARAMETERS, None, "standard errors task"),
    ],
    ids=range(5),
)
def test_refusals(folder, parameters, matrix, message):
    with pytest.raises(ValueError, match=message):
        read_estimates(folder(parameters, matrix))


def test_the_sample_is_the_nonmem_sample_on_another_scale():
    fit, natural = read_estimates(sample("monolix")), read_estimates(sample("run1.ext"))
    assert (fit.log, fit.fixed) == (["Cl_pop", "V_pop"], ["beta_Cl_lw70"])
    assert (fit.values * fit.se)["V_pop"] == pytest.approx(natural.se["THETA2"], rel=0.01)
